version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      locale: ""
    depguard:
      rules:
        binaries:
          files: ["**/collector/**", "**/cmd/spread-exporter/**", "**/cmd/kubectl-spread/**"]
          deny:
            - pkg: github.com/grafana-tools/sdk
              desc: the dashboard SDK stays out of the binaries
formatters:
  enable: [gofmt]
