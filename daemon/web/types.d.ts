// The types that all modules share. Only the type check reads this file.

/** What an element may hold. Null, undefined and false stand for nothing. */
type Content = Node | string | number | null | undefined | false | Content[];

// The API's answers, as far as the page reads them.

interface Caller { actor: string; role: string }
interface Paged { total: number; offset: number }
interface StreamKey { kind: string; package: string | null; also_package?: string[] }
interface Stream extends StreamKey { devices: number; last_upload: string | null }
interface Build { name: string; last_active: string; jars: number; streams: Stream[] }
interface Hour { hour: string; accepted: number; refused: number }

interface Concern {
  kind: string; message: string; command?: string | null;
  build?: string | null; job?: string | null; result?: number | null;
}

interface Job extends StreamKey {
  job: string; build: string; outcome: string; message: string | null; held: boolean;
  last_run: string; next_run: string | null;
}

interface Device {
  name: string; last_upload: string | null; builds: string[]; labels: Record<string, string>;
  refusals: number; last_refusal: string | null; standing: string;
  enrolled_by: string | null; trouble: string | null;
}

interface Enrolment {
  token: string; state: string; expires: string | null;
  agents: number; troubled: number; quiet: number;
}

interface Refusal {
  device: string | null; build: string | null; code: string; message: string; count: number;
  last: string;
}

interface Mismatch {
  name: string; samples: number; unmatched: number;
  example: { key: string | null; checksum: string; reason: string };
}

interface Result extends StreamKey {
  id: number; created: string; job: string; build: string;
  held: boolean; released: boolean; pinned: boolean;
  current: boolean; current_result: number | null;
  devices: number; file: string; methods: number; classes: number;
}

interface ResultDetail extends Result, Paged {
  files: Array<{ name: string; size: number; sha256: string; methods?: number; classes?: number }>;
  reason: string; gate_file: string | null; options: Record<string, unknown>; warnings: string[];
  jars: Array<{ name: string; role: string; checksums: string[] }>;
  device_names: string[];
}

interface MergeReport extends StreamKey {
  build: string; job: string; created: string; reason: string; files: unknown[];
}

interface Measured {
  event: string; unit: string; devices: number;
  java_weight: number; java_samples: number; all_weight: number;
}

interface Weighed { weight: number; samples: number; percent: number }
interface Timed { name: string; devices: number; self: Weighed; inclusive: Weighed }

/** By route, after GET /v1/. */
interface Lists {
  whoami: Caller;
  status: {
    started: string; devices: number; database_bytes: number; problems: string[];
    builds: unknown[]; jobs: Array<{ message: string | null }>; totals?: { builds: number };
  };
  attention: { items: Concern[] };
  activity: { hours: Hour[] };
  builds: Paged & { builds: Build[] };
  devices: Paged & { devices: Device[] };
  "devices/set-aside": Paged & {
    devices: Array<{ name: string; standing: string; reason: string | null; build: string | null }>;
  };
  agents: {
    enrolments: Enrolment[]; troubles: Array<{ trouble: string; build: string; agents: number }>;
  };
  refusals: Paged & { refusals: Refusal[] };
  unmatched: Paged & { devices: Mismatch[] };
  jobs: Paged & {
    jobs: Job[]; schedules: Array<{ job: string; every_seconds: number; next_run: string }>;
  };
  results: Paged & { results: Result[] };
  "results/detail": ResultDetail;
  top: Paged & Measured & {
    by: "self" | "inclusive"; methods: Timed[];
    events: Array<{ name: string }>; packages: Array<{ name: string }>;
  };
}

interface Changes { added: number; removed: number; changed: number }

interface Diff extends Paged {
  file: string; from_file: string; to_file: string; from: number | null;
  methods: Changes & { before: number }; classes: Changes & { before: number };
  groups: Array<Changes & { jar: string | null; java_package: string }>;
  changes: Array<{
    change: string; name: string; jar: string | null; before: string | null; after: string | null;
  }>;
}

interface Answer { kind: string; file: string; files: string[]; devices: number }
interface Totals {
  methods: number; classes: number; preloaded_classes: number; code_bytes: number;
  coverage_percent?: number;
}
interface FileTotals extends Totals { file: string }
interface Sweep { points: Array<Totals & { value: number }> }
interface Amount { methods: number; classes: number; code_bytes: number }
interface Branch extends Amount { name: string; inside?: Level }
interface Level extends Amount, Paged { level: string; children: Branch[] }

interface Item {
  kind: string; name: string; java_name: string; jar: string; votes: number; top_votes: number;
  percent: number; packages: number; selected: boolean; flags: string | null; rule: string;
}

interface Evidence extends Item {
  file: string; explanation: string; threshold_percent: number; votes_needed: number | null;
  rank?: number | null; measured: (Timed & { overloads: number }) | null;
  code_bytes: number; flag_votes?: Record<string, number>; hidden_packages: number;
  by_package: Array<{ name: string | null; votes: number; devices: number }>;
  receivers?: Array<{ dex_pc: number; type: string; votes: number; kept: boolean }>;
}

interface Subset {
  devices: number; methods: number; classes: number;
  recall: number; precision: number; coverage: number | null;
}

type Score = Record<
  "methods" | "classes" | "preloaded_classes" | "code_bytes" | "unknown_lines" |
  "coverage_percent" | "startup_coverage_percent" | "class_coverage_percent" |
  "preloaded_coverage_percent" | "measured_percent", number | null>;

interface Gain { name: string | null; from_percent: number; to_percent: number }
interface Gains { total: number; gaining: number; losing: number; gain: Gain[]; lose: Gain[] }

interface Comparison {
  from: string; to: string; packages: Gains; labels: Gains | null; dropped_lines: number;
  dropped: Array<{ kind: string; java_name: string; votes: number }>;
}

/** By route, after POST /v1/query/. Each is also an Answer. */
interface Questions {
  "what-if": Totals & {
    command: string; expect: string | null; job: { name: string } | null; warnings: string[];
    sweepable: Record<string, number | null>; other_budgets?: Record<string, number>;
    other_files?: FileTotals[];
    set_aside: Array<{ device: string; by: string; reason: string }>;
    sweep: Sweep;
  };
  evaluate: {
    scored_devices: number; warnings: string[]; comparison: Comparison | null;
    profiles: Array<Score & { name: string; result: number | null }>;
  };
  tree: Level;
  search: Paged & {
    items: Item[]; unvoted: { total: number; items: Item[] }; nearest: string[];
  };
  why: { items: Evidence[]; omitted: number; measured: Measured | null };
  coverage: Paged & {
    measured: Measured; shares: Record<string, { names: number; percent: number }>;
    misses: Array<Timed & { standing: string; overloads: Item[] }>;
  };
  packages: Paged & {
    hidden_packages: number;
    packages: Array<{ name: string | null; devices: number; samples: number; cost: Totals }>;
  };
  convergence: { summary: string; points: Subset[] };
}

type Counted = Questions["what-if"] & Answer;

// Browsers have this, but the checker's library does not.
interface AbortSignal { throwIfAborted(): void }
