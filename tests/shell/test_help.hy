(import contextlib io pytest
        cbrshell.dsl.core-forms [CORE-FORMS])

(defmacro printed [#* body]
  `(with [output (contextlib.redirect-stdout (io.StringIO))]
     ~@body
     (.getvalue output)))

(defn test-doc-explains-jobs-macros-and-library-functions []
  (assert (in "(create critic :n None" (printed (doc create))))
  (assert (in "::2" (printed (doc at))))
  (assert (in "filled with zeros" (printed (doc np.zeros)))))

(defn test-doc-explains-every-core-form []
  (for [[name [usage explanation]] (.items CORE-FORMS)]
    (assert (in explanation (printed (hy.eval `(doc ~(hy.models.Symbol name)) (globals)))))))

(defn test-doc-evaluates-what-is-no-global-name []
  (defn nearby [size] "Only here." size)
  (assert (= (printed (doc nearby)) "(nearby size)\n\nOnly here.\n"))
  (with [(pytest.raises CbrError :match "there is no craete; did you mean create")]
    (doc craete)))

(defn test-help-is-one-screen-or-else-doc []
  (assert (in "Ctrl-C" (printed (help))))
  (assert (<= (len (.splitlines (printed (help)))) 22))
  (assert (= (printed (help uniform)) (printed (doc uniform)))))

(defn test-apropos-finds-rbf? []
  (assert (in "unit-rbf " (printed (apropos "rbf")))))
