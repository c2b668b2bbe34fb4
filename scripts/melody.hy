;; A critic of short motifs, and a longer tune grown by refining one window at a time.
(seed 1)
(setv scale (np.array [60 62 64 65 67 69 71 72 74 76])   ; C major, as MIDI pitches
      top (- (len scale) 1)
      notes 6)

(defn degrees [x] (.astype (np.rint (* x top)) int))

(defn tuneful? [x]
  "Mostly steps, no leap beyond a fourth, hardly a repeat, and no mere trill."
  (setv d (degrees x)
        moves (abs (np.diff d)))
  (& (<= (.max moves :axis 1) 3)
     (>= (.sum (= moves 1) :axis 1) 3)
     (<= (.sum (= moves 0) :axis 1) 1)
     (>= (np.ptp d :axis 1) 3)))

(defpatterns motifs [n]                          ; random walks, timid to wild, a little off the notes
  (setv walks (+ (uniform n 1 :high top) (np.cumsum (* (uniform n 1 :low 0.7 :high 3) (normal n notes)) :axis 1))
        x (/ (np.clip (+ (np.rint walks) (uniform n notes :low -0.4 :high 0.4)) 0 top) top))
  #(x (tuneful? x)))

(setv critic (backprop-net [notes 128 64 1]))
(reinforce critic motifs tuneful? :steps 20000 :batch 64 :period 200 :rate 0.003 :creating {"tolerance" 0.1})

(setv tune [0 1 2]
      new? (>= (np.arange notes) 3))
(while (< (len tune) 48)                         ; the last three notes stay, and three more are refined
  (setv start (/ (np.resize (at tune -3:) notes) top)
        drafts (create critic :n 8 :start start :free new? :tolerance 0.1)
        played (/ (degrees drafts) top))
  (.extend tune (at (degrees drafts) (.argmax (critique critic played)) 3:)))

(setv windows (/ (np.array (lfor i (range 0 (- (len tune) 3) 3) (cut tune i (+ i notes)))) top))
(print f"The judge likes {(.mean (tuneful? windows)) :.0%} of the tune's windows, and {(.mean (tuneful? (uniform 1000 notes))) :.0%} of random ones.")
(save-melody (at scale tune) "melody.wav")
(print "The tune is in melody.wav")
(show (plot (at scale tune) :axes ["note" "MIDI pitch"]))
