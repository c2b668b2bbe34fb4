;; Lewis's Fig. 3: doodles by reinforcement from a minimal set, measured against plain training.
(seed 1)

(defn attractive? [kappa]
  (setv wiggle (.mean (abs (np.diff kappa)) :axis 1))
  (& (> wiggle 0.1) (< wiggle 0.3)))

(defpatterns examples [n]
  (setv kappa (np.sin (np.cumsum (* (uniform n 1) (normal n 50)) :axis 1)))
  #(kappa (attractive? kappa)))

(defn trained [method steps]
  "Reinforcement starts from 32 patterns. Plain training gets as many as that ends with, or fresh ones without end."
  (setv critic (backprop-net [50 150 50 1] :span [-1 1]))
  (match method
    "reinforcement" (reinforce critic (patterns #* (examples 32)) attractive? :steps steps :period 25)
    "plain" (train critic (patterns #* (examples (+ 32 (* 16 (// steps 25))))) :steps steps)
    "plain, endless" (train critic examples :steps steps)))

(defn trial [steps method seed]
  (setv made (create (trained method steps) :n 100 :steps 300))
  {"accepted" (.mean (attractive? made))  "variety" (.mean (.std made :axis 0))})

(setv rows (sweep trial {"steps" [500 2000 8000]  "method" ["reinforcement" "plain" "plain, endless"]  "seed" (range 4)}))
(print (summarise rows))
(show rows)
(show (doodle (create (trained "reinforcement" 8000) :n 16)))
