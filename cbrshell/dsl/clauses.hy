"What the form of a job, such as (train ...), expands to."

(defn clause? [form]
  (and (isinstance form hy.models.Expression) form (in (get form 0) #('every 'until))))

(defn constant? [form]
  "A number, string, keyword, collection or quotation, which is as true at the first step as at the last."
  (if (isinstance form hy.models.Expression)
    (and form (in (get form 0) #('quote 'quasiquote)))
    (not (isinstance form hy.models.Symbol))))

(defn may-be-function? [form]
  "A name or a function that is written out, as in (every 10 report), which would do nothing unless it were called."
  (if (isinstance form hy.models.Expression)
    (and form (in (get form 0) #('fn '. 'partial 'functools.partial)))
    (and (isinstance form hy.models.Symbol) (not-in form #('None 'True 'False)))))

(defn declaration [clause]
  "What the driver needs to know of a clause: when it falls due."
  (when (< (len clause) 2)
    (raise (SyntaxError "a clause is (every steps body...) or (until test)")))
  (when (and (= (get clause 0) 'until) (constant? (get clause -1)))
    (raise (SyntaxError "until needs a test, such as (until (< job.loss 0.01)); a number of steps is given by :steps")))
  (if (= (get clause 0) 'every)
    `(hy.I.cbrshell.every ~(get clause 1))
    '(hy.I.cbrshell.until)))

(defn expand [name arguments]
  "The clauses run in a `for` loop over the run, so that they can set the caller's variables.

  Checkpoints and results files know the user's code by what this compiles to, so a change here outdates them."
  (setv name (hy.models.Symbol name)
        clauses (list (filter clause? arguments))
        ours `(. hy I cbrshell ~name)
        [run due error] (gfor _ (range 3) (hy.gensym))
        branches [])
  (when (not clauses)  ; the user's own function of this name wins, and a variable does no harm
    (return `((if (callable ~name) ~name ~ours) ~@arguments)))
  (for [[index [head #* body]] (enumerate clauses)]
    (+= branches [`(= ~due ~index)
                  (cond (= head 'until) `(.stop ~run (do ~@body))
                        (and (cut body 1 None) (may-be-function? (get body -1))) `(.call ~run (do ~@(cut body 1 None)))
                        True `(do ~@(cut body 1 None)))]))
  `(do
     (with [~run (.start ~ours ~@(gfor one arguments (if (clause? one) (declaration one) one)))]
       (for [~due ~run]
         (try
           (let [job (. ~run job)] (cond ~@branches))
           (except [~error Exception] (.failed ~run ~error)))))
     (. ~run result)))
