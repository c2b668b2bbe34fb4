;; Lewis's Fig. 2: the profile of a field of pebbles, which its spectrum alone cannot describe.
(seed 1)
(setv width 48)

(defn pebbles [n]
  "Round tops that meet in sharp crevices."
  (setv radii (uniform n 12 1 :low 4 :high 8)
        centres (- (* 2 (np.cumsum radii :axis 1)) radii (uniform n 1 1 :low 16 :high 48))
        heights (np.sqrt (np.maximum 0 (- 1 (** (/ (- (np.arange width) centres) radii) 2)))))
  (* (.max heights :axis 1) 0.9))

(defn spectral [profiles]
  "The same power spectra, with random phases."
  (setv mean (.mean profiles :axis 1 :keepdims True)
        spectra (np.fft.rfft (- profiles mean)))
  (+ mean (np.fft.irfft (* spectra (np.exp (* 2j np.pi (uniform spectra.shape)))))))

(defn skewness [profiles]
  (setv centred (- profiles (.mean profiles)))
  (/ (.mean (** centred 3)) (** (.std centred) 3)))

(setv examples (pebbles 20000)
      critic (train (competitive-net width 400) (patterns examples) :steps 1000 :batch 128)
      made (create critic :n 400)
      synthetic (spectral (at examples :400)))

(print f"Skewness of the examples:         {(skewness examples) :+.2f}")
(print f"Skewness of the creations:        {(skewness made) :+.2f}")
(print f"Skewness of spectral synthesis:   {(skewness synthetic) :+.2f}")
(show {"examples" (sheet (at examples :9))  "created" (sheet (at made :9))  "spectral synthesis" (sheet (at synthetic :9))})
