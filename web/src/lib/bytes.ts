export const fromBase64 = (text: string) => Uint8Array.from(atob(text), (char) => char.charCodeAt(0));
export const toBase64 = (bytes: Uint8Array) =>
  btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

export function saveAsFile(contents: string, fileName: string) {
  const url = URL.createObjectURL(new Blob([contents], {type: "application/octet-stream"}));
  Object.assign(document.createElement("a"), {href: url, download: fileName}).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
