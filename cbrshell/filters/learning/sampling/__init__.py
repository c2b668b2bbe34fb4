"""From painted examples to the weighted pixels that learning sees: cells, views of them, pools and samples."""
