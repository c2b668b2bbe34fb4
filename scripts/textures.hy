;; New textures from photographs, a hole filled, and an image made to tile.
(seed 1)
(show (dfor name ["gravel" "grass" "brick"] name (sample name))
      (dfor name ["gravel" "grass" "brick"] f"created {name}" (texture (sample name) :size [384 384]))
      :columns 3)

(setv photo (sample "gravel")
      [y x] (at np.ogrid :256 :256)
      hole (< (np.hypot (- y 128) (- x 128)) 50)
      holed (np.where hole (np.uint8 255) photo))
(show {"a hole" holed
       "filled" (fill-hole holed hole)
       "the photograph, four times" (np.tile photo [2 2])
       "made to tile" (np.tile (make-tileable photo) [2 2])}
      :columns 2)
