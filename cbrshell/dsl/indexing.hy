"What `at` expands to."

(import hy.models [Expression Keyword Symbol])

(defn spelling [form]
  "The text of a symbol, a keyword or a dotted name, which is what the reader makes of i:j, :5 and 1:x.size."
  (cond
    (isinstance form #(Symbol Keyword)) (str form)
    (and (isinstance form Expression)
         (= (cut form 1) '(.))
         (all (gfor part form (isinstance part Symbol)))) (.join "." (cut form 1 None))
    True ""))

(defn unplaced [form]
  "A form read from a fragment believes it is on line 1. A copy has no place, and inherits the macro call's."
  ((type form) (if (isinstance form Expression) (map unplaced form) form)))

(defn as-index [form]
  "A slice if `form` is spelled as one, and otherwise the form itself."
  (setv text (spelling form)
        ends (.split text ":"))
  (cond
    (= (len ends) 1) form
    (> (len ends) 3) (raise (SyntaxError f"{text} is not a slice: it has more than start, stop and step"))
    True `(slice ~@(gfor end ends (if end (unplaced (hy.read end)) 'None)))))

(defn expand [array indices]
  (setv parts (list (map as-index indices)))
  `(get ~array ~(if (= (len parts) 1) (get parts 0) `#(~@parts))))
