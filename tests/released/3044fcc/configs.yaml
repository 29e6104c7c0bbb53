config.yaml: |
  # An example config. It describes the simulated plant that `inspector demo` writes.
  # For your own data, let `inspector init` write one. docs/config.md lists every key.
  # Paths are relative to this file, and ${NAME} is read from the environment.

  name: Simulated battery plant
  timezone: Asia/Seoul
  # Start times. The first shift starts the production day.
  shifts: {day: "06:00", swing: "14:00", night: "22:00"}

  source:
    # Any SQLAlchemy URL, such as postgresql://qe:${MES_PASSWORD}@mes/plant. It is only ever read.
    url: sqlite:///demo/plant.db
    table: inspections                # or `query:`, a SELECT; or `files:`, a glob of exports
    columns:                          # ours: yours. Needed: time, truth, and verdict or score.
      time: inspected_at
      line: line_id
      batch: lot_no
      unit: serial_no
      score: defect_score
      verdict: ai_result              # what the line did; it wins over the score
      truth: final_result             # empty until somebody has checked
      truth_source: checked_by
      model: model_version
      product: part_no
      defect_type: defect_code
      changed_at: updated_at          # a hint: which old days to read again tonight
    breakdowns: [crew]                # further columns to slice by
    exclude: {part_kind: [trial, master]}   # rows that are not production
    values:                           # only where your words are not the usual ones, such as OK and NG
      truth: {defect: [scrap], good: [released], unknown: [pending]}
    threshold: 0.5                    # the score at which the line rejects

  truth:
    unverified_passes: sampled        # good: only found defects are recorded; unknown: passes are never checked
    settles_after: 3d                 # until then a shift is provisional
    audit: [random audit]             # the truth_source values that are a random sample of passes

  alerts:
    recall_target: 0.90
    false_alerts_per_year: 0.5        # for each line
    # channels:                       # name: Apprise URL
    #   quality: ${QUALITY_MAIL_URL}
    #   line 3:                       # or the longer form; docs/operating.md has more
    #     url: ${LINE_3_TEAMS_URL}
    #     lines: [L3]
    #     kinds: [recall_drop, recall_below_target, reject_rate]
    #   manager: {url: "${MANAGER_MAIL_URL}", kinds: [], nightly_report: true}

  # shutdowns: [2027-02-06, {from: 2027-08-01, to: 2027-08-14}]
  # lines:
  #   L4: {recall_target: 0.95, shifts: {day: "07:00", night: "19:00"}}

  history: sqlite:///history.db       # or PostgreSQL
  reports:
    folder: reports
    window: 30d
    # url: https://quality.example.com/inspector   # where people open that folder; messages link to it
  schedule: "30 6 * * *"              # standard cron, in the plant's zone
  # heartbeat: ${HEARTBEAT_URL}       # called after each good run, so that something outside notices silence

config.md 1: |
  shift_changes:
    2026-07-01: {day: "07:00", night: "19:00"}
  shutdowns: [2026-02-17, {from: 2026-08-01, to: 2026-08-14}]
  lines:
    L1: {retired: true}
    L4: {recall_target: 95%, truth: {unverified_passes: good, settles_after: 14d}}
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}
  source:
    files: exports/*.csv
    columns: {time: at, verdict: result, truth: finding}

config.md 2: |
  source:
    values:
      verdict: {defect: [0], good: [1]}
      truth: {defect: ["*"], good: [none], unknown: [pending]}
    files: exports/*.csv
    columns: {time: at, verdict: result, truth: finding}
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}

databases.md 1: |
  source:
    url: sqlite:///plant.db
    query: |
      SELECT i.inspected_at, i.line_id, i.lot_no, i.serial_no, i.ai_result, r.finding, r.reviewed_at
      FROM inspections i
      LEFT JOIN reviews r ON r.serial_no = i.serial_no
    columns: {time: inspected_at, line: line_id, batch: lot_no, unit: serial_no, verdict: ai_result,
              truth: finding, changed_at: reviewed_at}
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}

databases.md 2: |
  source:
    url: sqlite:///plant.db
    query: |
      SELECT i.inspected_at, i.line_id, i.lot_no, i.serial_no, i.ai_result,
             CASE WHEN d.serial_no IS NOT NULL THEN 'NG' WHEN s.lot_no IS NOT NULL THEN 'OK' END AS finding
      FROM inspections i
      LEFT JOIN sorted_lots s ON s.lot_no = i.lot_no
      LEFT JOIN defects d ON d.serial_no = i.serial_no AND s.lot_no IS NOT NULL
    columns: {time: inspected_at, line: line_id, batch: lot_no, unit: serial_no, verdict: ai_result, truth: finding}
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}

databases.md 3: |
  source:
    url: sqlite:///plant.db
    table: results
    columns: {time: work_date + work_time, line: line_id, batch: lot_no, verdict: ai_result, truth: finding}
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}

databases.md 4: |
  source:
    url: sqlite:///plant.db
    query: SELECT work_date || ' ' || work_time AS inspected_at, line_id, lot_no, ai_result, finding FROM results
    columns: {time: inspected_at, line: line_id, batch: lot_no, verdict: ai_result, truth: finding}
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}

databases.md 5: |
  source:
    url: "duckdb:///:memory:"
    query: SELECT * FROM read_parquet('lake/*.parquet')
    columns: {time: inspected_at, line: line_id, batch: lot_no, verdict: ai_result, truth: finding}
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}

files.md 1: |
  source:
    files: exports/*.csv
    columns: {time: inspected_at, line: line_id, batch: lot_no, unit: serial_no, verdict: ai_result, truth: finding}
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}

operating.md 1: |
  alerts:
    channels:
      quality: mailtos://inspector:${MAIL_PASSWORD}@smtp.example.com?from=inspector@example.com&to=qe@example.com
      slack: slack://${SLACK_TOKEN_A}/${SLACK_TOKEN_B}/${SLACK_TOKEN_C}
      mes: jsons://mes.example.com/hooks/inspector
      line 3:
        url: ${TEAMS_WORKFLOW_URL}    # as Teams gives it
        lines: [L3]
        kinds: [recall_drop, recall_below_target, reject_rate]
      manager:
        url: mailto://relay.example.com:25?from=inspector@example.com&to=manager@example.com
        kinds: []
        failures: false
        nightly_report: true
  reports:
    url: https://quality.example.com/inspector
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}
  source:
    files: exports/*.csv
    columns: {time: at, verdict: result, truth: finding}

a breakdown named station: |
  source:
    breakdowns: [station]
    files: exports/*.csv
    columns: {time: at, verdict: result, truth: finding}
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}

a breakdown named cost: |
  source:
    breakdowns: [cost]
    files: exports/*.csv
    columns: {time: at, verdict: result, truth: finding}
  timezone: Asia/Seoul
  shifts: {day: "06:00", night: "18:00"}
