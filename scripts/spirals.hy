;; Two spirals, the benchmark of cascade-correlation, from twenty seeds.
(setv i (np.arange 97)
      angle (* i (/ np.pi 16))
      spiral (* (np.column-stack [(np.sin angle) (np.cos angle)]) (at (* 6.5 (/ (- 104 i) 104)) : None))
      spirals (patterns (np.vstack [spiral (- spiral)]) (np.repeat [1 0] 97))
      nets (lfor s (range 20) (train (cascade-net 2 1 :seed s) spirals))
      solved (lfor net nets (np.all (< (abs (- (net spirals.inputs) (at spirals.targets : 0))) 0.4)))
      hidden (lfor net nets (len net.hidden)))

(print f"Solved {(sum solved)} of 20, with {(min hidden)} to {(max hidden)} hidden units (mean {(np.mean hidden) :.1f})")
(print f"and a mean of {(np.mean (lfor net nets net.epochs)) :.0f} epochs. Published: 100 of 100, 12 to 19 (15.2), and 1,700.")

(setv [y x] (at np.mgrid 7:-7:200j -7:7:200j))
(show {"the patterns" spirals
       "the first net's critique" (.reshape (critique (at nets 0) (np.column-stack [(.ravel x) (.ravel y)])) 200 200)})
