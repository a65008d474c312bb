module github.com/flotilla-sh/flotilla/e2e

go 1.26.0

replace github.com/flotilla-sh/flotilla => ../

require github.com/flotilla-sh/flotilla v0.0.0
