;; The four uses that the 2D-Lookup paper proposes: shifting, fusing, mapping with relaxation, and rules in the fitness.
(seed 1)
(setv ground (texture (sample "gravel") :size [512 512])
      [image goal] (cheque (at ground :256))
      [unseen truth] (cheque (at ground 256:)))

(defn tell [what f picture]
  (print f"  {what :34}F-measure {(f-measure (f picture) truth) :.2f}"))

(print "Shifting the rules of a filter that learned in one light only")
(setv f (approximate (evolve image goal :generations 24 :vary 0))
      dark (relight unseen :gain 0.7)
      shifted (shift f image (relight image :gain 0.7)))
(tell "in the same light" f unseen)
(tell "30% darker" f dark)
(tell "30% darker, shifted" shifted dark)

(print "Fusing four short runs")
(setv runs (lfor s (range 4) (evolve image goal :generations 4 :seed s)))
(for [[s run] (enumerate runs)] (tell f"run {s}" run unseen))
(tell "fused" (fuse runs) unseen)

(print "Mapping an operation, the negative, onto the rules")
(tell "as they are" f (invert unseen))
(tell "mapped" (map-rules f image invert) (invert unseen))

(setv relaxed (relax (fuse runs) :size [256 256]))
(print f"Relaxation from noise: {(- 1 (.mean ((fuse runs) relaxed))) :.1%} of pixels end inside the background's rules")

(print "Rules inside the fitness")
(tell "Unit RBF" (evolve image goal :generations 16 :approximate :unit-rbf) unseen)

(show {"30% darker" dark  "the filter" (f dark)  "shifted" (shifted dark)  "relaxed from noise" relaxed})
