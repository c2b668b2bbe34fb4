;; A net learns a known linear filter from pairs made on the fly, and makes a texture with it.
(import numpy.lib.stride-tricks [sliding-window-view])
(seed 1)

(setv [y x] (at np.mgrid -5:6 -5:6)
      known (* (np.exp (/ (+ (** x 2) (** y 2)) -16)) (np.cos (+ (* 0.7 x) (* 0.4 y))))
      known (/ known (np.linalg.norm known)))

(defpatterns pairs [n]
  (setv windows (normal n known.size))
  #(windows (@ windows (.ravel known))))

(setv net (backprop-net [known.size 16 1] :activation :linear :output :linear))
(train net pairs :steps 3000 (until (< job.loss 1e-7)))

(setv windows (.reshape (sliding-window-view (normal 266 266) known.shape) -1 known.size)
      made (net windows)
      wanted (@ windows (.ravel known)))

(print f"Error on fresh noise after {net.age} steps: {(/ (np.linalg.norm (- made wanted)) (np.linalg.norm wanted)) :.3%}")
(show {"the known filter" known
       "what the net learned" (.reshape (- (net (np.eye known.size)) (net (np.zeros known.size))) known.shape)
       "noise through the net" (.reshape made 256 256)})
