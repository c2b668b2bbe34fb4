;; A Boolean relation: analog creations, until the domain is restricted.
(seed 1)

(defn boolean? [x] (.all (> (abs (- x 0.5)) 0.3) :axis 1))
(defn legal? [x] (& (boolean? x) (.any (> x 0.5) :axis 1)))

(setv either (patterns [[0 0] [0 1] [1 0] [1 1]] [0 1 1 1])
      critic (train (backprop-net [2 8 1] :activation :tanh) either :steps 3000 :rate 0.02)
      before (create critic :n 400))

(restrict-domain critic either legal?)
(setv after (create critic :n 400)
      most-analog (at before (.argmin (.sum (abs (- before 0.5)) :axis 1))))

(print f"Boolean creations before: {(.mean (boolean? before)) :.0%}; among the rest, ({(at most-analog 0) :.2f}, {(at most-analog 1) :.2f})")
(print f"Boolean creations after:  {(.mean (boolean? after)) :.0%}, with {(- (len either) 4)} patterns added")
(show {"before" before  "after restricting the domain" after})
