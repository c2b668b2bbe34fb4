(import pickle pytest)

(defmacro expands [form expansion]
  `(assert (= (hy.macroexpand-1 '~form) '~expansion)))

(defn refused [form message]
  (with [(pytest.raises hy.errors.HyMacroExpansionError :match message)]
    (hy.eval form (globals))))

(defn test-at-is-numpys-indexing []
  (setv x (.reshape (np.arange 24) 4 6)  i 1  j 3)
  (for [[ours python] [[(at x 0 :5) "x[0, :5]"]
                       [(at x i:j ::2) "x[i:j, ::2]"]
                       [(at x : -1) "x[:, -1]"]
                       [(at x -2:) "x[-2:]"]
                       [(at x ... None) "x[..., None]"]
                       [(at x (> x 9)) "x[x > 9]"]
                       [(at x x.ndim) "x[x.ndim]"]
                       [(at x 1:x.ndim ::-1) "x[1:x.ndim, ::-1]"]]]
    (assert (np.array-equal ours (eval python)) python)))

(defn test-at-can-be-set []
  (setv x (np.ones [2 3] int))
  (setv (at x 1 :2) 0)
  (+= (at x 0) 1)
  (assert (= (.tolist x) [[2 2 2] [0 0 1]])))

(defn test-at-takes-lists-and-leaves-strings-alone []
  (assert (= (at [1 2 3] 1:) [2 3]))
  (assert (= (at {"a:b" 1} "a:b") 1))
  (refused '(at x 1:2:3:4) "is not a slice"))

(defn test-arrows-pass-the-value-first-or-last []
  (expands (-> x (f 1) g) (g (f x 1)))
  (expands (->> x (f 1) g) (g (f 1 x)))
  (expands (-> x) x)
  (assert (= (-> [1.4 2.4] np.round .sum (- 1)) 2))
  (assert (= (->> ["a" "b"] (.join "-")) "a-b")))

(defn test-vectors-are-floats []
  (setv two 2  matrix #v[[1 two] [3 (* two two)]])
  (assert (= matrix.dtype np.float64))
  (assert (= (.tolist matrix) [[1 2] [3 4]])))

(defn test-clauses-set-the-callers-variables-and-no-variable-breaks-a-macro []
  (setv calls 0  job "mine"  train 1  patterns 2  rules 3  every 4)
  (defpatterns data [n] #((uniform n 1) 1))
  (setv net (train (backprop-net [1 1]) data :steps 100
              (every 10 (+= calls 1))
              (until (>= job.steps 55))))
  (assert (= [calls job net.age] [5 "mine" 55]))
  (assert (= (. (train net data :steps 5) age) 60)))

(defn test-a-misplaced-or-empty-clause-is-refused []
  (refused '(until True) "belongs directly inside a job")
  (refused '(train net data (every)) "a clause is")
  (for [test '[100 "(< job.loss 1)" '(< job.loss 1) [(< job.loss 1)]]]
    (refused `(train net data (until ~test)) "until needs a test")))

(defn test-a-function-in-a-clause-is-called []
  (defpatterns data [n] #((uniform n 1) 1))
  (setv seen [])
  (defn note [job] (.append seen job.steps))
  (setv net (train (backprop-net [1 1]) data
              (every 4 note)
              (every 5 (fn [] (.append seen "five")))
              (every 1 job.net)
              (until (fn [job] (= job.steps 9)))))
  (assert (= [seen net.age] [[4 "five" 8] 9])))

(defn test-defpatterns-reaches-the-running-set-of-its-name-alone []
  (defpatterns data [n] #((uniform n 1) 0))
  (setv running data)
  (train (backprop-net [1 1]) data :steps 1
    (every 1
      (defpatterns other [n] #((uniform n 1) 0.5))
      (defpatterns data [n] #((uniform n 1) 1))))
  (assert (is data running))
  (assert (is-not other running))
  (assert (.all (= (at (running 3) 1) 1)))
  (defpatterns data [n] #((uniform n 1) 0))
  (assert (is-not data running)))

(defn test-defoperation-takes-options-before-its-body [monkeypatch]
  (setv given [])
  (monkeypatch.setattr "cbrshell.add_operation" (fn [name function #** options] (.extend given [name options]) function))
  (defoperation plus-size [image size] :sizes [3 5] :passes 0
    (setv total (+ image size))
    total)
  (assert (= given ["plus-size" {"sizes" [3 5] "passes" 0}]))
  (assert (= (plus-size 1 3) 4)))

(defn test-source-is-a-form-that-prints-as-its-text [committee page]
  (setv form (source committee)
        text (hy.I.cbrshell.source committee "committee")
        image (at page 0)
        names (| (globals) {"committee" committee  "image" image}))
  (assert (isinstance form hy.models.Expression))
  (assert (= form (hy.read text)))
  (assert (= text (str form) f"{form}" (hy.I.cbrshell/dsl/printer.as-lisp form) (str (pickle.loads (pickle.dumps form)))))
  (for [program [form  `((fn [] ~form))  (+ (cut form 1) (cut form 1 None))]]
    (assert (np.array-equal (hy.eval program names) (committee image)))))
