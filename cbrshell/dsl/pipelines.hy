"What `->` and `->>` expand to."

(defn call? [form]
  "False for a dotted name, such as np.round or .max, although that too is read as an expression."
  (and (isinstance form hy.models.Expression) (!= (cut form 1) '(.))))

(defn expand [value forms goes-last]
  (for [form forms]
    (setv [head #* arguments] (if (call? form) form [form])
          call (if goes-last `(~head ~@arguments ~value) `(~head ~value ~@arguments))
          value (.replace call form :recursive False)))  ; an error is then reported on the line of its step
  value)
