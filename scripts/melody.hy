;; A critic of short motifs, and a longer tune grown by refining one window at a time.
(seed 1)
(setv scale (np.array [60 62 64 65 67 69 71 72 74 76])   ; C major, as MIDI pitches
      middle 4.5                                         ; the critic's inputs are scale degrees, counted from here
      notes 6)

(defn degrees [x] (.astype (np.rint (+ x middle)) int))

(defn tuneful? [x]
  "Mostly steps, no leap beyond a fourth, hardly a repeat, and no mere trill."
  (setv d (degrees x)
        moves (abs (np.diff d)))
  (& (<= (.max moves :axis 1) 3)
     (>= (.sum (= moves 1) :axis 1) 3)
     (<= (.sum (= moves 0) :axis 1) 1)
     (>= (np.ptp d :axis 1) 3)))

(defpatterns motifs [n]                          ; random walks, timid to wild, a little off the notes
  (setv walks (+ (uniform n 1 :high 9) (np.cumsum (* (uniform n 1 :low 0.7 :high 3) (normal n notes)) :axis 1))
        x (- (np.clip (+ (np.rint walks) (uniform n notes :low -0.3 :high 0.3)) 0 9) middle))
  #(x (tuneful? x)))

(setv critic (backprop-net [notes 128 64 1] :span [(- middle) middle]))
(reinforce critic motifs tuneful? :steps 40000 :batch 64 :period 200 :creating {"tolerance" 0.1})

(setv tune [0 1 2]
      new? (>= (np.arange notes) 3))
(while (< (len tune) 48)                         ; the last three notes stay, and three more are refined
  (setv drafts (degrees (create critic :n 16 :start (- (np.resize (at tune -3:) notes) middle) :free new? :tolerance 0.5)))
  (.extend tune (at drafts (.argmax (critique critic (- drafts middle))) 3:)))

(setv windows (- (np.array (lfor i (range 0 (- (len tune) 3) 3) (cut tune i (+ i notes)))) middle)
      chance (.mean (tuneful? (uniform 1000 notes :low (- middle) :high middle))))
(print f"The judge likes {(.mean (tuneful? windows)) :.0%} of the tune's windows, and {chance :.0%} of random ones.")
(save-melody (at scale tune) "melody.wav")
(print "The tune is in melody.wav")
(show (plot (at scale tune) :axes ["note" "MIDI pitch"]))
