;; Both halves: doodles created by refinement, and writing lifted off a texture.
(seed 1)

(print "1. Creation by Refinement: a critic learns which doodles are attractive, and noise is refined to please it.")

(defn attractive? [kappa]                        ; neither too straight nor too jumbled
  (setv wiggle (.mean (abs (np.diff kappa)) :axis 1))
  (& (> wiggle 0.1) (< wiggle 0.3)))

(defpatterns doodles [n]                         ; a fresh batch at every step, calm to wild
  (setv kappa (np.sin (np.cumsum (* (uniform n 1) (normal n 50)) :axis 1)))
  #(kappa (attractive? kappa)))

(setv critic (backprop-net [50 150 50 1] :span [-1 1]))

(train critic doodles :steps 8000
  (every 200                                     ; interrupt training to create, and teach the verdicts
    (setv drafts (create critic :n 16))
    (teach doodles drafts (attractive? drafts))))

(setv made (create critic :n 400))
(print f"The judge accepts {(.mean (attractive? made)) :.0%} of 400 creations.")
(show (doodle (at made :16)))

(print "\n2. A 2D-Lookup filter: evolved from one painted cheque, and tried on another.")

(setv ground (texture (sample "gravel") :size [512 512])
      [image goal] (cheque (at ground :256))
      [unseen truth] (cheque (at ground 256:))
      f (learn image goal :lookups 6 :vary 0.5))

(print (source f))
(print f"F-measure on the cheque that it never saw: {(f-measure (f unseen) truth) :.2f}")
(show {"example" image  "its painted goal" goal  "a new cheque" unseen  "its writing, lifted off" (f unseen)}
      :columns 2)
