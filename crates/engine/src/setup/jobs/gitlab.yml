.pcr:
  image: rust:1.95
  variables:
    GIT_DEPTH: "0"
    PCR_FOLDER: "./"
    PCR_STORE: $CI_PROJECT_DIR/.pcr-cache/store
  cache:
    key: pcr-0.0.0-$CI_COMMIT_REF_SLUG
    paths: [.pcr-cache]
    when: always
  before_script:
    # A branch must not bring a pcr or replies of its own.
    - if [ -n "$(git ls-files .pcr-cache)" ]; then echo ".pcr-cache must not be committed"; exit 2; fi
    - cd / && cargo install --locked --root "$CI_PROJECT_DIR/.pcr-cache" --git https://github.com/PCR_OWNER/pcr --tag v0.0.0 pcr
    - export PATH="$CI_PROJECT_DIR/.pcr-cache/bin:$PATH"
    - cd "$CI_PROJECT_DIR/$PCR_FOLDER"
  artifacts:
    when: always
    paths: [pcr.html]
    reports:
      junit: pcr.xml

# An approval starts no pipeline, so run this job again after the last one.
pcr-review:
  extends: .pcr
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - pcr ci --html "$CI_PROJECT_DIR/pcr.html" --junit "$CI_PROJECT_DIR/pcr.xml"

pcr-monitor:
  extends: .pcr
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - pcr monitor --html "$CI_PROJECT_DIR/pcr.html" --junit "$CI_PROJECT_DIR/pcr.xml"
