;; A sweep: how large a critic do the doodles need?
(defn attractive? [kappa]
  (setv wiggle (.mean (abs (np.diff kappa)) :axis 1))
  (& (> wiggle 0.1) (< wiggle 0.3)))

(defpatterns doodles [n]
  (setv kappa (np.sin (np.cumsum (* (uniform n 1) (normal n 50)) :axis 1)))
  #(kappa (attractive? kappa)))

(defn trial [hidden seed]                        ; each trial has its own copy of `doodles` to teach
  (setv critic (backprop-net [50 hidden (max 2 (// hidden 3)) 1] :span [-1 1]))
  (reinforce critic doodles attractive? :steps 8000 :period 200)
  {"accepted" (.mean (attractive? (create critic :n 200 :steps 300)))})

(setv rows (sweep trial {"hidden" [10 25 50 100 150 300]  "seed" (range 4)})
      summary (summarise rows)
      enough (lfor row summary :if (>= (get row "accepted") 0.9) (get row "hidden")))
(print summary)
(print (if enough
         f"The smallest first layer whose creations are accepted nine times in ten has {(min enough)} units."
         "No critic's creations were accepted nine times in ten."))
(show rows)
