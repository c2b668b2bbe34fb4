"What `at` expands to."

(setv SLICE #[re[(?=.*:)[^\s'"(){}\[]+]re])  ; one word, with a colon in it

(defn unplaced [form]
  "A form read from a fragment believes it is on line 1. A copy has no place, and inherits the macro call's."
  ((type form) (if (isinstance form hy.models.Expression) (map unplaced form) form)))

(defn as-index [form]
  "A slice if `form` is spelled as one, and otherwise the form itself.

  The reader makes a symbol of i:j, a keyword of :5 and a dotted name of 1:x.size, so the spelling is what counts."
  (setv text (.removeprefix (hy.repr form) "'"))
  (when (not (hy.I.re.fullmatch SLICE text))
    (return form))
  (when (> (.count text ":") 2)
    (raise (SyntaxError (+ text " is not a slice: it has more than start, stop and step"))))
  `(slice ~@(gfor end (.split text ":") (unplaced (hy.read (or end "None"))))))

(defn expand [array indices]
  (setv parts (list (map as-index indices)))
  `(get ~array ~(if (= (len parts) 1) (get parts 0) `#(~@parts))))
