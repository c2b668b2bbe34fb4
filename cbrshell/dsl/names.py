"""The package's public names, sorted by what the language makes of them."""

import cbrshell
from cbrshell.jobs.forms import JobForm

PUBLIC = {name: getattr(cbrshell, name) for name in cbrshell.__all__}
JOBS = [name for name, value in PUBLIC.items() if isinstance(value, JobForm)]  # each is also a macro, for its clauses
