export class Camera {
  centre: Point;
  zoom: number;
  width: number;
  height: number;
  unit: number;
  frame(element: Element): void;
  toScreen(point: Point): Point;
  toWorld(point: Point): Point;
  sees(point: Point): boolean;
  fit(box: Omit<Box, "right" | "top">): void;
  pan(right: number, down: number): void;
  zoomBy(factor: number, anchor?: Point): void;
  roundLength(pixels: number): number;
}
