;; A Boolean relation: analog creations, until the domain is restricted.
(seed 1)

(defn boolean? [x] (.all (> (abs (- x 0.5)) 0.3) :axis 1))
(defn legal? [x] (& (boolean? x) (!= (> (at x : 0) 0.5) (> (at x : 1) 0.5))))

(setv exclusive-or (patterns [[0 0] [0 1] [1 0] [1 1]] [0 1 1 0])
      critic (train (backprop-net [2 32 1]) exclusive-or :steps 3000 :rate 0.01)
      before (create critic :n 400))

(restrict-domain critic exclusive-or legal?)
(setv after (create critic :n 400)
      most-analog (at before (.argmin (.sum (abs (- before 0.5)) :axis 1))))

(print f"Boolean creations before: {(.mean (boolean? before)) :.0%}; among the rest, ({(at most-analog 0) :.2f}, {(at most-analog 1) :.2f})")
(print f"Boolean creations after:  {(.mean (boolean? after)) :.0%}, with {(- (len exclusive-or) 4)} counterexamples added")
(show {"before" before  "after restricting the domain" after})
