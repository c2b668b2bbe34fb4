"What `defoperation` expands to."

(defn expand [name parameters body]
  (setv options []
        function (hy.gensym))
  (while (and (> (len body) 2) (isinstance (get body 0) hy.models.Keyword))
    (setv [option value #* body] body)
    (+= options [option value]))
  `(do (defn ~function ~parameters ~@body)
       (setv ~name (hy.I.cbrshell.add-operation ~(str name) ~function ~@options))))
