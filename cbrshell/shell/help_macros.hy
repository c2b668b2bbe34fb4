"The macros that ask for help. Like the prelude's, they are compiled at every start of a read-only install."

(defmacro doc [name]
  "Explain a function, a macro or one of Hy's core forms.

  Example:
      (doc create)"
  `(hy.I.cbrshell/shell/help.print-doc '~name (fn [] ~name)))

(defmacro help [#* subject]
  "A tour of the shell on one screen. Given a name, it is `doc`.

  Example:
      (help)"
  (if subject `(doc ~@subject) '(print hy.I.cbrshell/shell/help.TOUR)))
