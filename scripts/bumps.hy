;; Lewis's Fig. 4: bumps, from a cascade-correlation critic behind a layer that detects circles.
(seed 1)

(defn disc [size x y]
  "A circle of 1 on a field of -1."
  (setv [rows columns] (at np.ogrid :size :size))
  (np.clip (- 4.5 (np.hypot (- rows y) (- columns x))) -1 1))

(setv prototype (disc 15 7 7)                    ; the circle and some of the field round it
      prototype (- prototype (.mean prototype))
      critic (feature-net prototype (cascade-net (* 16 16)) [64 64] :stride 4 :span [-1 1] :power 3)
      blank (np.full [64 64] -1.0)
      examples (patterns (lfor [x y] (uniform 600 2 :low 4 :high 60) (disc 64 x y))))
(teach examples [blank] [0])

(defn bumpy? [fields]
  "Whether something on the field looks like the circle."
  (> (.max (.features critic fields) :axis 1) 0.5))

(setv creating {"start" blank  "noise" 0.2  "tolerance" 0.05})
(reinforce critic examples bumpy? :steps 40 :n 32 :creating creating)

(setv made (create critic :n 100 :start blank :noise 0.2 :tolerance 0.001))
(print f"{(- (len examples) 601)} creations were judged, and the net grew {(len critic.net.hidden)} hidden units.")
(print f"{(.mean (bumpy? made)) :.0%} of 100 new creations hold a bump.")
(show {"examples" (.reshape (at examples.inputs :9) 9 64 64)  "creations" (at made :9)})
