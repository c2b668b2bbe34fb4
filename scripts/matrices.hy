;; The 2D-Lookup paper's Figs. 3 to 7 and 10: matrices, and their approximation by MBPN and by Unit RBF.
(seed 1)

(for [name ["gravel" "grass"]]
  (setv ground (texture (sample name) :size [512 512])
        [image goal] (cheque (at ground :256))
        [unseen truth] (cheque (at ground 256:))
        f (evolve image goal :generations 24)
        filters {"the paper's matrix" (raw f)
                 "by MBPN" (approximate (raw f) :by :mbpn :clean True)
                 "by Unit RBF" (approximate (raw f) :by :unit-rbf)
                 "smoothed, the default" f
                 "that by MBPN" (approximate f :by :mbpn)
                 "that by Unit RBF" (approximate f :by :unit-rbf)})
  (print f"\nWriting on {name}: {(source f)}\n{(diagnose (matrix-of f))}")
  (for [[title one] (.items filters)]
    (print f"  {title :24}F-measure on an unseen cheque {(f-measure (one unseen) truth) :.2f}"))
  (show (raw f) :on image)
  (show (dfor [title one] (.items filters) title (matrix-of one)) :columns 3))

(print (rules (get filters "that by Unit RBF") :first 4))
(print (rules (get filters "that by MBPN") :first 4))
