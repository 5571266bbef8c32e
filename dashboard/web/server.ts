import { KEY_HEADER } from "./api.ts";

/** The server has answered, and said no. */
export class Refusal extends Error {
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

/** Keeps the key that came with the page, and takes the token out of the address bar. */
export function signIn(): void {
  const given = document.querySelector<HTMLMetaElement>(`meta[name=${KEY_HEADER}]`);
  if (given) localStorage.setItem(KEY_HEADER, given.content);
  given?.remove();
  const url = new URL(location.href);
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

export async function ask(path: string, init: RequestInit): Promise<Response> {
  // Read each time: after a restart of the server, another tab may have signed in.
  const headers = { [KEY_HEADER]: localStorage.getItem(KEY_HEADER) ?? "" };
  const response = await fetch(`/api${path}`, { ...init, headers });
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response;
}
