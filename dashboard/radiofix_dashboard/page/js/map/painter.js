// Drawing on a canvas in the site's metres and the theme's colours.
//
// Points go to the screen here, in 64-bit numbers. A canvas's own transform has 32, which loses
// half a metre in projected coordinates.

import { colour } from "../theme.js";

export class CanvasPainter {
  constructor(canvas, camera) {
    this.context = canvas.getContext("2d");
    this.camera = camera;
    this.family = getComputedStyle(document.body).fontFamily;
  }

  get unit() {
    return this.camera.unit;
  }

  /** Start an empty frame. */
  clear() {
    const { context, camera } = this;
    const size = [camera.width, camera.height].map((pixels) =>
      Math.round(pixels * devicePixelRatio),
    );
    if (context.canvas.width !== size[0] || context.canvas.height !== size[1]) {
      [context.canvas.width, context.canvas.height] = size;
    }
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.lineJoin = context.lineCap = "round";
  }

  /** Fill and stroke the current path. Colours are named as in theme.css. */
  paint({ fill, stroke, width = 1, alpha = 1, fillAlpha = alpha, dash = [], rule = "nonzero" }) {
    const { context } = this;
    if (fill) {
      Object.assign(context, { globalAlpha: fillAlpha, fillStyle: colour(fill) });
      context.fill(rule);
    }
    if (stroke) {
      Object.assign(context, {
        globalAlpha: alpha,
        strokeStyle: colour(stroke),
        lineWidth: width * this.unit,
      });
      context.setLineDash(dash);
      context.stroke();
    }
    context.globalAlpha = 1;
  }

  /** Lines through points, or the rings of an area. */
  shape(lines, style) {
    this.context.beginPath();
    for (const line of lines) {
      line.forEach((point, index) =>
        this.context[index ? "lineTo" : "moveTo"](...this.camera.toScreen(point)),
      );
    }
    this.paint({ rule: "evenodd", ...style });
  }

  /** Circles of a radius in pixels. Each is its own path, which is far quicker than one of many. */
  circles(points, radius, style) {
    for (const point of points) {
      this.context.beginPath();
      this.context.arc(...this.camera.toScreen(point), radius, 0, 2 * Math.PI);
      this.paint(style);
    }
  }

  /** Sets the font, and returns the text's width in it. */
  measure(text, size, weight = 500) {
    this.context.font = `${weight} ${size * this.unit}px ${this.family}`;
    return this.context.measureText(text).width;
  }

  /** Text centred on a screen point, in the font last measured. */
  write(text, [x, y], ink, halo) {
    const { context } = this;
    Object.assign(context, { textAlign: "center", textBaseline: "middle", fillStyle: colour(ink) });
    if (halo) {
      Object.assign(context, { strokeStyle: colour(halo), lineWidth: 3 });
      context.setLineDash([]);
      context.strokeText(text, x, y);
    }
    context.fillText(text, x, y);
  }

  /** An image whose bottom left corner lies at `origin`, at `scale` metres a pixel. */
  image(image, { origin, scale, rotation = 0 }) {
    const { context, camera } = this;
    const size = scale * camera.zoom;
    context.save();
    context.translate(...camera.toScreen(origin));
    context.rotate((-rotation * Math.PI) / 180);
    context.drawImage(image, 0, -image.height * size, image.width * size, image.height * size);
    context.restore();
  }
}
