;; Both halves: new flowers made from examples, and writing lifted off a texture.
(seed 1)

(print "1. Creation by Refinement: a critic learns from 300 examples, and noise is refined to please it.")

(setv examples (flowers 300)
      critic (imitate examples :steps 2500))     ; without :steps it goes on for longer, and does better

(defn blue? [images]                             ; any function of creations can be a taste
  (> (.mean (at images ... 2) :axis #(1 2)) (+ 10 (.mean (at images ... 0) :axis #(1 2)))))

(print f"Novelty {critic.novelty :.2f}, where 1 is as new as a held-out example, and 0 is a copy.")
(show {"examples" (at examples :25)
       "creations" (create critic :n 25)
       "with a taste for blue" (create [critic blue?] :n 25)})

(print "\n2. A 2D-Lookup filter: evolved from one painted cheque, and tried on another.")

(setv ground (texture (sample "gravel") :size [512 512])
      [image goal] (cheque (at ground :256))
      [unseen truth] (cheque (at ground 256:))
      f (learn image goal :lookups 6 :vary 0.5))

(print (source f))
(print f"F-measure on the cheque that it never saw: {(f-measure (f unseen) truth) :.2f}")
(show {"example" image  "its painted goal" goal  "a new cheque" unseen  "its writing, lifted off" (f unseen)}
      :columns 2)
