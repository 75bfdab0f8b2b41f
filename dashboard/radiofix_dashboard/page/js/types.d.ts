// The types that the page's modules share. Those of the API follow /openapi.json.

type Child = import("preact").VNode<any> | string | number | boolean | null | undefined | Child[];
type Typed = Event & { currentTarget: HTMLInputElement };
type Fields = Record<string, string>;
type Query = Record<string, string | number | boolean | null | undefined>;
type Choice<T> = [value: T, label: Child];

interface Props {
  [name: string]: unknown;
  vars?: Record<string, string | number | null | undefined>;
  onclick?: (event: MouseEvent) => unknown;
  oninput?: (event: Typed) => unknown;
  onchange?: (event: Typed) => unknown;
  onkeydown?: (event: KeyboardEvent) => unknown;
  onsubmit?: (event: Event & { currentTarget: HTMLFormElement }) => unknown;
  ondragover?: (event: DragEvent) => unknown;
  ondrop?: (event: DragEvent) => unknown;
}

interface Hyperscript {
  <P>(component: (props: P) => Child, props: P & { key?: unknown }, ...children: Child[]): Child;
  (selector: string, props?: Props | Child, ...children: Child[]): Child;
}

interface Loaded<T> {
  data?: T;
  error?: string;
  reload: () => Promise<void>;
}

// The site

type Point = number[];
type FloorName = string | null;
type Box = {
  left: number;
  right: number;
  bottom: number;
  top: number;
  width: number;
  height: number;
};
type Polygon = { type: "Polygon"; coordinates: Point[][] };
type Wall = { type: "LineString"; coordinates: Point[] };
type Plan = { image: string; scale: number; origin: Point; rotation: number };
type Placed = { id: string; x: number; y: number; name?: string | null };
type ZoneName = { floor: FloorName; name: string };
type Area = { name: string; rings: Point[][]; box: Box; middle: Point; span: number };

interface DescribedFloor {
  name: string;
  plan?: Plan | null;
  rooms: { name: string; geometry: Polygon }[];
  zones: { name: string; geometry: Polygon }[];
  walls: Wall[];
  walkable: Polygon[];
  transmitters?: Placed[];
}

interface Description {
  floors: DescribedFloor[];
  earth: Record<string, number | string> | null;
}

interface SurveyedFloor {
  name: FloorName;
  rings: Point[][];
  rooms: { name: string; rings: Point[][] }[];
}

/** What is drawn of a floor, merged with what the active models know of it. */
interface Floor {
  name: FloorName;
  described: DescribedFloor | null;
  surveyed: SurveyedFloor | null;
  plan: Plan | null;
  image: HTMLImageElement | null;
  rooms: Area[];
  zones: Area[];
  walls: Point[][];
  ground: Point[][];
  roomNames: string[];
  schematic: boolean;
  box: Box | null;
}

// The map

type Painter = import("./map/painter.js").CanvasPainter;
/** A rectangle of the screen, by its middle. */
type Patch = { x: number; y: number; width: number; height: number };
type Drag = { move: (to: Point) => void; drop: () => unknown; cancel: () => void };

interface MapView {
  /** Draws over the floor, and returns true while it is moving. */
  draw?: (painter: Painter) => unknown;
  tap?: (point: Point) => unknown;
  /** Takes a drag that begins at a point, in place of panning. */
  grab?: (point: Point) => Drag | null;
  /** How strongly to tint a room or zone. `ground` must change whenever this or `extent` would. */
  shade?: (area: Area) => number;
  extent?: Point[];
  ground?: unknown;
  badge?: (floor: Floor) => Child;
  legend?: Child;
  overlay?: Child;
  placing?: boolean;
}

interface Marker {
  name: string;
  at: Point;
  tone: string;
  radius: number | null;
  trail: Point[];
  faint?: boolean;
  chosen: boolean;
}

// Devices

type Presence = "present" | "stale" | "unknown" | "away";
type Place = { x: number | null; y: number | null; floor: FloorName; room: string | null };
type Groups = Record<string, { kind: string; groups: string[]; fields?: Fields }>;
type Charge = { battery?: number | null; voltage?: number | null };

interface Device extends Place, Charge {
  device: string;
  radius95: number | null;
  presence: Presence;
  seen: number;
  outside?: boolean;
  zones: ZoneName[];
  truth?: { x: number; y: number; floor: FloorName };
}

interface DeviceEvent {
  id: string;
  device: string;
  type: "entered" | "left" | "present" | "stale" | "away";
  t: number;
  zone: string | null;
  dwell: number | null;
  reason: string;
}

interface Outlook {
  broker: boolean;
  store: boolean;
  workers: number;
  revisions: Record<string, string>;
  time_zone: string | null;
}

/** Time, x, y, floor, room, radius95, and whether it has been present since the step before. */
type Step = [
  number,
  number | null,
  number | null,
  FloorName,
  string | null,
  number | null,
  boolean,
];

interface Playback {
  cut_at: number | null;
  kept_since: number | null;
  tracks: Record<string, Step[]>;
  dwell: { size: number; squares: [number, number, FloorName, number][] };
  rooms: [FloorName, string, number, number][];
  zones: Playback["rooms"];
}

// Setting up

type Kind = "scan" | "heard";
type Figures = Record<string, number | undefined>;
type Change = { transmitter: string; what: string; evidence: string };

interface Visit extends Place {
  id: string;
  device: string;
  kind: Kind;
  scans: number;
  t: number;
  path: Point[];
}

interface ModelFacts {
  id: string;
  kind: Kind;
  pushed: number;
  active: boolean;
  summary: {
    survey: { scans: number; places: number };
    expected?: Figures;
    update?: { changes: Change[] };
    calibration?: { scans: number };
  };
}

interface Job {
  id: string;
  task: "stop" | "walk" | "room" | "fit" | "weak-spots";
  subject: string;
  about: Record<string, any>;
  state: "running" | "done" | "failed" | "cancelled";
  stage: string;
  share: number;
  result: any;
  error: string | null;
}

type Jobs = ReturnType<typeof import("./setup/jobs.js").useJobs>;

/** What every step of Set up is given. */
interface Work {
  visits: Visit[];
  tags: Record<string, string[]>;
  models: ModelFacts[];
  activations: Partial<Record<Kind, string[]>>;
  jobs: Jobs;
  tabs: Child;
  reload: () => Promise<unknown>;
}

interface Part {
  kind: "worker" | "agent" | "receiver" | "bridge";
  name: string;
  condition: "working" | "faulty" | "deaf" | "silent" | "offline";
  online: boolean;
  reported: number | null;
  problem: string | null;
  scanner: string | null;
  scan_age: number | null;
  answered: number | null;
  dropped: number | null;
}

type Health = { parts: Part[]; models: ModelFacts[]; concerns: string[] };
type Setting = { name: string; value: string; is_set: boolean; meaning: string; fixed: boolean };
type Sources = { phones: string[] | null; plain: boolean; tokens: Record<string, string> };

// Alerts

type AlertMessage = { id: string; rule: string; t: number; device: string | null; text: string };

interface Raised {
  fired: AlertMessage;
  cleared: AlertMessage | null;
  acknowledged: { t: number; by: string | null } | null;
}
