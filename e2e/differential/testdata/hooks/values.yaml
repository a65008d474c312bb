# The name of a Job or Pod that is to fail.
failing: ""
