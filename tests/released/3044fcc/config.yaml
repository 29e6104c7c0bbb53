name: Released plant
timezone: Asia/Seoul
shifts: {day: "06:00", swing: "14:00", night: "22:00"}
source:
  url: sqlite:///plant.db
  table: inspections
  columns: {time: time, line: line, batch: batch, unit: unit, score: score, verdict: verdict, truth: truth,
            truth_source: truth_source, model: model, product: product, defect_type: defect_type}
  breakdowns: [crew]
  exclude: {product: [trial]}
  threshold: 0.5
truth: {unverified_passes: sampled, settles_after: 1d, audit: [audit]}
lines:
  L3: {recall_target: 0.9}
alerts:
  channels:
    quality: {url: "${RELEASED_CHANNEL_URL}", nightly_report: true}
reports: {window: 7d}
