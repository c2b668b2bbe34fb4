"""Training a filter's net: the crops that it sees, its steps, and how it joins the lookups."""
