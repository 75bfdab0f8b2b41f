import type { Camera } from "./camera.js";

type Colour = string | false;

interface Style {
  fill?: Colour;
  stroke?: Colour;
  width?: number;
  alpha?: number;
  fillAlpha?: number;
  dash?: number[];
}

export class CanvasPainter {
  constructor(canvas: HTMLCanvasElement, camera: Camera);
  context: CanvasRenderingContext2D;
  camera: Camera;
  readonly unit: number;
  clear(): void;
  paint(style: Style): void;
  shape(lines: Point[][], style: Style): void;
  circles(points: Point[], radius: number, style: Style): void;
  measure(text: string, size: number, weight?: number): number;
  write(text: string, at: Point, ink: string, halo?: string): void;
  image(image: CanvasImageSource, place: { origin: Point; scale: number; rotation?: number }): void;
}
