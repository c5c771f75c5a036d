# A nightly soak of ./exporter. GPUSOAK_REPO is the URL of a clone of gpusoak.
soak:
  tags: [gpu] # a shell runner with a GPU, Go and a C compiler
  timeout: 9h
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - git clone --depth 1 "$GPUSOAK_REPO" .gpusoak
    - make -C .gpusoak build
    - .gpusoak/bin/gpusoak run nightly --out run --format junit -- ./exporter > junit.xml
  after_script:
    - .gpusoak/bin/gpusoak bundle run --out soak.tar.gz
  allow_failure:
    exit_codes: 3 # inconclusive shows as a warning
  artifacts:
    when: always
    paths: [soak.tar.gz]
    reports:
      junit: junit.xml
