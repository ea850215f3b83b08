thresholds:
  close: 50
steps:
  - if: cases >= close
    then: closed
  - then: open
