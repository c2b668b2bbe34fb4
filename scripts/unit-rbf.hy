;; The 2D-Lookup paper's Figs. 8, 9 and 11: Linear Pixel Shuffling, the two recalled images, and the fuzzy landscape.
(seed 1)

(for [k [4 5 6 11 13 23 24 27 42]]
  (setv [x y] (.astype (* 256 (at (lps k) -1)) int))
  (print f"centre {k :2}: ({x}, {y})"))
(show {"500 points" (lps 500)  "3,000 points" (lps 3000)})

(setv [image goal] (cheque (texture (sample "grass") :size [512 512]))
      matrix (derive-matrix (box-blur image 3) image goal)
      model (. (approximate matrix :by :unit-rbf) model))
(print f"I1 takes {(len model.first)} terms and I2 {(len model.second)}.")
(show {"the matrix" matrix
       "I1 recalled" (np.clip (. (.surface model.first) T) -1 1)
       "I2 recalled" (np.clip (. (.surface model.second) T) -1 1)})
(show {"the landscape of I1" (.first model.first 116)  "created with it as the critic" (create model.first :n 300)})
