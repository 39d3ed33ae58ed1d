# Duebell definitions. Secrets are left out: applying this file keeps those that are stored.
version: 1

connections:
  - name: chat
    owner: admin
    kind: notification
    variants:
      - profile: default
    grants:
      - user: owner
        level: run

  - name: warehouse
    owner: admin
    kind: database
    description: The sales figures.
    variants:
      - profile: default
        url: postgresql://db.example.com/sales
        username: reports
      - profile: test
        url: sqlite:////srv/sales.db
    grants:
      - team: finance
        level: run

calendars:
  - name: Default calendar
    default: true
    holidays: ['2027-01-01']

  - name: Bavaria
    owner: owner
    weekend: [sun]
    country: DE
    region: BY
    holidays: ['2027-06-30', '2027-12-24']
    holiday_names:
      '2027-06-30': Stocktaking
    workdays: ['2027-05-01']
    rules:
      - name: Last Friday
        month: 8
        weekday: fri
        nth: -1

targets:
  - path: hosts
    owner: owner
    grants:
      - user: stranger
        level: view

  - path: hosts.db01
    owner: owner
    attributes:
      mode: '0755'
      port: 5432

tasks:
  - name: nothing
    owner: admin
    action: noop
    grants:
      - user: owner
        level: run

  - name: ping
    owner: owner
    action: http
    config:
      method: POST
      url: https://status.example.com/ping
      headers:
        X-Source: duebell
      body: '{"day": "{{ date }}"}'

  - name: dump
    service: Backups
    owner: owner
    description: Größe zuerst prüfen.
    action: command
    config:
      script: |
        set -e
        # A comment, a colon: and "quotes".
        if true; then
        	echo "$PARAM_REGIONS"
        fi
    parameters:
      - name: regions
        type: choice
        default: [north]
        required: true
        multiple: true
        choices: [north, south, 'no']
        description: Where to look.
      - name: key
        type: secret
    env_names: [MODE]
    confirmation: Overwrite the last dump?

  - name: report
    service: Sales
    owner: owner
    action: report
    connection: warehouse
    config:
      sql: |-
        SELECT product, amount FROM sales
      format: xlsx
      title: 销售报告

conditions:
  - name: backup went well
    owner: owner
    source: job
    job: backup
    operator: ne
    value: failed

  - name: sales are low
    owner: owner
    description: Yesterday's.
    source: sql
    connection: warehouse
    config:
      sql: |-
        SELECT SUM(amount) FROM sales
    operator: lt
    parameter: threshold
    parameters:
      - name: threshold
        type: integer
        default: 500000

jobs:
  - name: tidy
    owner: owner
    enabled: false
    tasks:
      - name: nothing
        owner: admin
      - ping
    join: true
    alert_on: []
    deadline_seconds: 3600

  - name: backup
    owner: owner
    folder: Operations/Nightly
    description: |-
      Two lines,
      and no more.
    priority: highest
    overlap: skip
    pool: storage
    tasks:
      - name: dump
        service: Backups
        answer: ok
      - name: report
        service: Sales
    continue_on_failure: true
    conditions:
      - sales are low
      - name: backup went well
        operator: or
    parameters:
      - name: since
        type: date
        default: '{{ date-1d }}'
    arguments:
      regions: [north, south]
      threshold: 400000
    env:
      MODE: 'on'
      START: '19:05'
    mask: hosts.*
    concurrency: 8
    timeout_seconds: 2700
    retries: 2
    retry_seconds: 30
    retry_backoff: 1.5
    after_jobs:
      - name: tidy
        on: always
    alert_on: [failure, deadline]
    alert_emails: ['operations@example.com']
    alert_channels: [chat]
    too_long_seconds: 1800
    deadline_time: '06:00'
    triggers:
      - name: Month end
        owner: admin
        schedule:
          kind: monthly
          days: [31]
          times: ['22:00']
        timezone: Europe/Berlin
        valid_from: '2026-01-01'
        valid_until: '2150-12-31'
        registered: '2026-01-05T09:30:00Z'
        holiday_action: before
        calendar: Bavaria
        misfire: run_all
        overlap: wait
        run_as: stranger
        profile: test
        profile_fallback: false
        log_level: failures
        arguments:
          threshold: 1
        env:
          MODE: full
      - enabled: false
        schedule:
          kind: interval
          every: '00:07:00'
          window: ['06:10', '23:05']
        registered: '2026-01-05T09:30:00Z'
        overlap: job
      - schedule:
          kind: simple
          every_seconds: 5000
          count: 10
        registered: '2026-01-05T09:30:00Z'
        fired: 4
      - schedule:
          kind: cron
          expression: 0 15 10 ? * 6L
    grants:
      - user: stranger
        level: run
      - team: finance
        level: view

folders:
  - path: Operations
    owner: owner
    grants:
      - team: finance
        level: edit
