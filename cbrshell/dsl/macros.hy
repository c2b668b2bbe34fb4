"The prelude's macros: thin syntax over plain functions.

They reach those functions through `hy.I`, so that no variable of the user's can break them.
A read-only install compiles this file at every start, so a macro of any length is expanded in a file of its
own, which is loaded when the macro is first used."

(import cbrshell.dsl.names [JOBS])

(defmacro every [period #* body]
  "A clause of a job: run the body after every `period` steps. In it, `job` is the running job.

  Example:
      (train critic pairs :steps 200 (every 100 (print job.steps job.loss)))"
  (raise (SyntaxError "every belongs directly inside a job, such as (train net patterns (every 100 ...))")))

(defmacro until [test]
  "A clause of a job: end it at the first step after which `test` is true.

  Example:
      (train critic pairs (until (< job.loss 0.01)))"
  (raise (SyntaxError "until belongs directly inside a job, such as (train net patterns (until ...))")))

(defn job-macro [name]
  (fn [#* arguments] (hy.I.cbrshell/dsl/clauses.expand name arguments)))

(for [name JOBS]
  (setv (get _hy_macros name) (job-macro name)))

(defmacro defpatterns [name parameters #* body]
  "Define a pattern set whose body makes a fresh batch of `n`, as #(inputs targets), at every step.

  Example:
      (defpatterns halves [n]
        (setv x (uniform n 2))
        #(x (> (at x : 0) (at x : 1))))"
  `(defn [hy.I.cbrshell/nets/patterns.define-patterns] ~name ~parameters ~@body))

(defmacro defoperation [name parameters #* body]
  "Define an image operation that evolution may use. The options of `add-operation` may come before the body.

  Example:
      (defoperation speckle [image size] :sizes [3 5 9] :passes 1
        (subtract (dilate image size) image))"
  (hy.I.cbrshell/dsl/operations.expand name parameters body))

(defmacro at [array #* indices]
  "NumPy's indexing, with i:j, :5, ::2 and : as slices. It can also be set.

  Example:
      (setv x (uniform 4 6)  i 1)
      (setv (at x i:3 ::2) 0)
      (at x : -1)"
  (hy.I.cbrshell/dsl/indexing.expand array indices))

(defmacro -> [value #* forms]
  "Pass a value through forms as the first argument of each: (-> x (f 1) g) is (g (f x 1)).

  Example:
      (-> image (blur 5) (black-hat 9) .max)"
  (hy.I.cbrshell/dsl/pipelines.expand value forms False))

(defmacro ->> [value #* forms]
  "Pass a value through forms as the last argument of each: (->> x (f 1) g) is (g (f 1 x)).

  Example:
      (->> (uniform 5) (* 10) np.round)"
  (hy.I.cbrshell/dsl/pipelines.expand value forms True))

(defmacro source [filter]
  "A filter as a Lisp form in `image`, to print, edit or pass to `hy.eval`. It gives the same pixels.

  Example:
      (print (source f))"
  `(hy.I.cbrshell/dsl/syntax.source-form ~filter ~(cut (hy.repr filter) 1 None)))

(defreader v
  "A vector of floats: #v[1 2 (+ 1 2)], or a matrix: #v[[1 0] [0 1]]."
  `(hy.I.numpy.array ~(.parse-one-form &reader) "float64"))
