// Outlines on a grid of 16.
const PATHS = {
  account: "M8 8a2.75 2.75 0 1 0 0-5.5A2.75 2.75 0 0 0 8 8ZM2.5 14c.5-2.6 2.6-4 5.5-4s5 1.4 5.5 4",
  alarm: "M3 11.5h10l-1.2-2V6.3a3.8 3.8 0 0 0-7.6 0v3.2ZM6.7 13.8h2.6",
  bill: "M3.5 2h9v12l-2.25-1.2L8 14l-2.25-1.2L3.5 14ZM6 5.5h4M6 8.5h4",
  box: "M8 1.8 13.5 5v6L8 14.2 2.5 11V5ZM2.5 5 8 8l5.5-3M8 8v6.2",
  camera: "M2 5h2.8L6 3h4l1.2 2H14v8H2ZM8 10.8a2 2 0 1 0 0-4 2 2 0 0 0 0 4Z",
  clock: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM8 5v3.2l2 1.3",
  close: "m4 4 8 8M12 4l-8 8",
  cluster: "M6 2h4v4H6ZM2 10h4v4H2ZM10 10h4v4h-4ZM8 6v2M4 10V8h8v2",
  disc: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM8 9.5a1.5 1.5 0 1 0 0-3 1.5 1.5 0 0 0 0 3Z",
  disk: "M3 4c0-2.5 10-2.5 10 0S3 6.5 3 4v8c0 2.5 10 2.5 10 0V4M3 8c0 2.5 10 2.5 10 0",
  down: "m4.5 6.5 3.5 3.5 3.5-3.5",
  download: "M8 2.5V10M5 7.3l3 3 3-3M3 13.5h10",
  folder: "M2 3.5h4.2L7.7 5H14v8H2Z",
  forward: "M2 5.5h11l-2.5-2.5M14 10.5H3L5.5 13",
  gauge: "M3.3 12.5a6 6 0 1 1 9.4 0ZM8 9l2.5-3",
  globe: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM2 8h12M8 2c-3.2 3-3.2 9 0 12 3.2-3 3.2-9 0-12",
  key: "M5.2 13.5a2.7 2.7 0 1 0 0-5.4 2.7 2.7 0 0 0 0 5.4ZM7.2 8.8 13 3M11 5l2 2",
  network: "M2 8h12M8 8V5M4.5 8v3M11.5 8v3M6.5 2h3v3h-3ZM3 11h3v3H3ZM10 11h3v3h-3Z",
  overview: "M2.5 2.5H7V7H2.5ZM9.5 2.5h4V7h-4ZM2.5 9.5H7v4H2.5ZM9.5 9.5h4v4h-4Z",
  play: "M5 3v10l8-5Z",
  plug: "M6 2v3M10 2v3M4 5h8v2.5a4 4 0 0 1-8 0ZM8 11.5V14",
  plus: "M8 3v10M3 8h10",
  power: "M8 2v6M4.7 4.2a5.2 5.2 0 1 0 6.6 0",
  rack: "M2.5 2.5h11V7h-11ZM2.5 9h11v4.5h-11ZM5 4.75h.5M5 11.25h.5",
  restart: "M13 8a5 5 0 1 1-1.8-3.85L13 5.7M13 2.5v3.2H9.8",
  screen: "M2 3h12v8H2ZM5.5 13.7h5M8 11v2.7",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9ZM10.3 10.3l3.2 3.2",
  shield: "M8 2 3 3.7V8c0 3 2.3 5 5 6 2.7-1 5-3 5-6V3.7Z",
  tag: "M2.5 2.5H8l6 6L8.5 14l-6-6ZM5.4 5.5h.2",
  upload: "M8 10.5V3M5 5.7l3-3 3 3M3 13.5h10",
  warning: "M8 2.5 14 13H2ZM8 6.7v2.8M8 11.2v.1",
};

export type IconName = keyof typeof PATHS;

export function Icon({name}: {name: IconName}) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Logo() {
  return (
    <span class="logo">
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <rect width="24" height="24" rx="6" />
        <path d="M6 11v2M10 7v10M14 9v6M18 11v2" />
      </svg>
      Tutti
    </span>
  );
}
