version: "2"
run:
  tests: true
  build-tags: [compat, chaos, trial, kubernetes]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nolintlint, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
