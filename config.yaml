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
  columns:                          # ours: yours. Needed: time, verdict or score, and truth here or in `truth_from`.
    time: inspected_at
    line: line_id
    # station: station_id           # where a unit is inspected more than once on purpose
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
  audit: [audit]                    # the truth_source values of passes drawn by chance, evenly or by score

alerts:
  recall_target: 0.85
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
