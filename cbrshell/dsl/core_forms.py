"""Help for Hy's core forms, which have next to none of their own: usage, and a sentence."""

CORE_FORMS = {
    ".": (
        "(. object attribute [index] (method argument))",
        "Reach into an object. For a variable, x.shape is shorter.",
    ),
    "and": ("(and a b ...)", "The first false value, or the last. For arrays, use &."),
    "annotate": ("(annotate name type)", "A type annotation; #^ type name is the same."),
    "assert": ("(assert test message)", "Raise AssertionError unless the test is true."),
    "await": ("(await x)", "Python's await."),
    "break": ("(break)", "Leave the innermost loop. In a clause, end the job."),
    "chainc": ("(chainc 0 <= x < 1)", "A chain of different comparisons."),
    "cond": ("(cond test value  test value  True default)", "The value after the first true test."),
    "continue": ("(continue)", "Go on to the next round of the innermost loop."),
    "cut": ("(cut sequence start stop step)", "A slice. `at` does the same with NumPy's notation."),
    "defclass": ("(defclass Name [Base] body...)", "Define a class."),
    "defmacro": ("(defmacro name [parameters] body...)", "Define a function from forms to a form, run when compiling."),
    "defn": (
        "(defn name [x [optional 1] #* rest #** options] body...)",
        "Define a function. It returns its last value.",
    ),
    "defreader": ("(defreader name body...)", "Define #name, which reads its own text through &reader."),
    "deftype": ("(deftype Name type)", "Define a type alias."),
    "del": ("(del place ...)", "Delete variables, attributes or items."),
    "dfor": ("(dfor x xs :if test key value)", "A dict comprehension."),
    "do": ("(do form ...)", "Run the forms in turn, and give the last value."),
    "do-mac": ("(do-mac body...)", "Run the body when compiling, and compile what it returns."),
    "else": ("(else body...)", "In try, for or while: run if nothing was raised, or nothing broke the loop."),
    "eval-and-compile": ("(eval-and-compile body...)", "Run the body both when compiling and when running."),
    "eval-when-compile": ("(eval-when-compile body...)", "Run the body only when compiling."),
    "except": ("(except [error ValueError] body...)", "In try: handle an exception."),
    "except*": ("(except* [group ValueError] body...)", "In try: handle part of an exception group."),
    "export": ("(export :objects [f] :macros [m])", "Say what * takes from this module."),
    "finally": ("(finally body...)", "In try: run whatever happens."),
    "fn": ("(fn [parameters] body...)", "A function with no name."),
    "for": ("(for [x xs  y ys] body...)", "A loop; several pairs make nested loops."),
    "get": ("(get collection key ...)", "An item: collection[key]. It can be set with setv."),
    "get-macro": ("(get-macro name)", "The function behind a macro."),
    "gfor": ("(gfor x xs :if test value)", "A generator expression."),
    "global": ("(global name ...)", "Let a function set these top-level variables."),
    "if": ("(if test then else)", "One of two values. Both must be given; `when` has no else."),
    "import": ("(import math  os.path [join]  numpy :as np)", "Import modules, or names from them."),
    "let": ("(let [x 1  y 2] body...)", "Variables that exist only in the body."),
    "lfor": ("(lfor x xs :if test value)", "A list comprehension."),
    "local-macros": ("(local-macros)", "A dict of the macros defined in this function."),
    "match": ("(match subject pattern value ...)", "Python's pattern matching."),
    "nonlocal": ("(nonlocal name ...)", "Let a function set these variables of the scope round it."),
    "or": ("(or a b ...)", "The first true value, or the last. For arrays, use |."),
    "pragma": ("(pragma :option value)", "Set an option of the compiler."),
    "py": ('(py "x[1:] + 1")', "The value of a Python expression."),
    "pys": ('(pys "x = 1")', "Run Python statements."),
    "quasiquote": ("`(f ~x ~@xs)", "A form as data, with ~ and ~@ parts filled in."),
    "quote": ("'(f x)", "A form as data, not evaluated."),
    "raise": ("(raise (ValueError message) :from cause)", "Raise an exception."),
    "require": ("(require module [macro])", "Import macros."),
    "return": ("(return value)", "Leave a function early."),
    "setv": ("(setv x 1  [a b] pair  (at array 0) 2)", "Set variables, attributes or items, in pairs."),
    "setx": ("(setx x value)", "Set a variable and give its value."),
    "sfor": ("(sfor x xs :if test value)", "A set comprehension."),
    "try": ("(try body... (except [error Kind] ...) (finally ...))", "Run the body and handle its exceptions."),
    "unpack-iterable": ("(f #* xs)", "Spread a sequence into arguments or items."),
    "unpack-mapping": ("(f #** options)", "Spread a dict into keyword arguments or items."),
    "unquote": ("~x", "In a quasiquote: put a value here."),
    "unquote-splice": ("~@xs", "In a quasiquote: put the items of a sequence here."),
    "when": ("(when test body...)", "Run the body if the test is true."),
    "while": ("(while test body...)", "Run the body for as long as the test is true."),
    "with": ("(with [file (open path)] body...)", "Run the body inside a context manager."),
    "yield": ("(yield value)", "Give a value from a generator; (yield :from xs) gives many."),
}
_OPERATORS = ("+", "-", "*", "/", "//", "%", "**", "@", "&", "|", "^", "<<", ">>")
CORE_FORMS |= {sign: (f"({sign} a b ...)", f"Python's a {sign} b, also on arrays.") for sign in _OPERATORS}
CORE_FORMS |= {f"{sign}=": (f"({sign}= place value)", f"Python's place {sign}= value.") for sign in _OPERATORS}
CORE_FORMS |= {
    sign: (f"({sign} a b ...)", f"Compare: a {sign} b, also on arrays.") for sign in ("=", "!=", "<", "<=", ">", ">=")
}
CORE_FORMS |= {
    word: (f"({word} a b)", f"Python's a {word.replace('-', ' ')} b.") for word in ("in", "not-in", "is", "is-not")
}
CORE_FORMS |= {"not": ("(not x)", "True if x is false."), "bnot": ("(bnot x)", "Python's ~x: not, for Boolean arrays.")}
