"""What each of learning's random streams is for. A stream's key is (seed, purpose, ...).

Nothing draws from a shared stream, so any pool or round can be made again from the seed, and a checkpoint need not
hold it. Changing a number here changes the filter that every seed gives.
"""

Key = tuple[int, ...]

POOL = 0  # followed by the pool's number, or by FINAL_POOL
ROUND = 1  # followed by the round's number
SURVEY = 2  # followed by the generation
FINAL_FIT = 3
COLOUR_POOL = 4
COLOUR_ROUND = 5
UNPAINTED = 6
PRUNING = 7
ESTIMATE = 8
FIRST_WEIGHTS = 9
CROPS = 10  # followed by the update

FINAL_POOL = 0  # the rounds' pools count from 1
FINALS = 1  # follows a round's key, for the pixels on which its finalists meet
