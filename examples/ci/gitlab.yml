# .gitlab-ci.yml. Four jobs share the cases, and the merge gives the verdict.
shards:
  stage: build
  parallel: 4
  script:
    - normcheck run adapter.cu --suite full --shard auto --json 'shard{shard}.json' || true
  artifacts:
    paths: [shard*.json]

verdict:
  stage: test
  script:
    - normcheck merge shard*.json --require cuda --junit normcheck.xml
  artifacts:
    when: always
    reports:
      junit: normcheck.xml
