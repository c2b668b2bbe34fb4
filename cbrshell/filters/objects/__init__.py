"""From a mask to its objects: `labelling` and `splitting` number them, `measuring` sizes them, and `verdicts` judges."""
