;; The doodle experiment, without its picture, which would cost every rival the same.
(seed 1)

(defn attractive? [kappa]
  (setv wiggle (.mean (abs (np.diff kappa)) :axis 1))
  (& (> wiggle 0.1) (< wiggle 0.3)))

(defpatterns doodles [n]
  (setv kappa (np.sin (np.cumsum (* (uniform n 1) (normal n 50)) :axis 1)))
  #(kappa (attractive? kappa)))

(setv critic (backprop-net [50 150 50 1] :span [-1 1]))

(train critic doodles :steps 8000 :batch 32
  (every 200
    (setv drafts (create critic :n 16))
    (teach doodles drafts (attractive? drafts))))

(print (.mean (attractive? (create critic :n 16))))
