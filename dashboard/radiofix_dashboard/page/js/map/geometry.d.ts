export function distance(from: Point, to: Point): number;
export function clamp(value: number, low: number, high: number): number;
export function between(from: Point, to: Point, share: number): Point;
export function boxOf(points: Point[]): Box | null;
export function contains(rings: Point[][], point: Point): boolean;
export function innerPoint(rings: Point[][]): { middle: Point; span: number };
export function planMatrix(plan: Plan): DOMMatrix;
export function transform(matrix: DOMMatrix, point: Point): Point;
export function planCorners(plan: Plan, image: { width: number; height: number }): Point[];
