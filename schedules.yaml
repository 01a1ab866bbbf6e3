# docs/settings.md describes every key. The daemon picks up an edit within a second.
jobs:
  collect:           {role: collector, at: close + 45m, markets: [CN, HK, US], late_by: 12h}
  morning-scan:      {role: morning, skill: morning-scan, at: open - 30m, markets: [CN, HK], after: [collect], late_by: 2h}
  evening-scan:      {role: evening, skill: evening-scan, cron: "0 21 * * 1-5", markets: [CN, HK, US], after: [collect], late_by: 3h}
  crash-attribution: {role: sentinel, skill: crash-attribution, when: crash}
  screen:            {skill: screen, cron: "30 21 * * 1-5", markets: [CN, HK, US], weight: light, deadline: 90m, late_by: 6h}
  research:          {skill: research, cron: "0 10 * * 6", deadline: 90m, late_by: 36h}
  review:            {role: reviewer, cron: "0 12 * * 6", late_by: 36h}
