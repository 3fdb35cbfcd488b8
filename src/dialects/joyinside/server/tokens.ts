import { createHmac, randomBytes } from 'node:crypto';
import * as z from 'zod';
import { BoundedMap } from '../../../core/bounded-map.ts';
import type { Clock } from '../../../core/clock.ts';
import { VoxpinError } from '../../../core/errors.ts';
import { tokenMatches } from '../../../core/http-guard.ts';
import type { Profile } from '../../../profile/schema.ts';
import { parseWith } from '../../../transport/json-rpc.ts';
import { MAX_SKEW_MS, sign } from '../signature.ts';

const TOKEN_S = 2 * 3600;
const REFRESH_S = 7 * 86_400;
const REMEMBERED_NONCES = 65_536;

const field = z.string().min(1).max(256);
const requestSchema = z
  .object({
    accessKeyId: field,
    accessNonce: field,
    accessTimestamp: z.string().regex(/^\d{1,16}$/, 'must be the time in milliseconds, as a string'),
    accessVersion: z.literal('V2'),
    accessSign: field,
    botId: field.nullish(),
    vendorId: field.nullish(),
  })
  .refine(({ botId, vendorId }) => botId || vendorId, 'needs botId or vendorId');

/** Gives tokens for signed requests, and knows them again. Each holds its expiry and an HMAC, so none is stored. */
export class Tokens {
  readonly #keys: NonNullable<Profile['joyinside']>;
  readonly #clock: Clock;
  readonly #sealKey = randomBytes(32);
  readonly #nonces = new BoundedMap<string, true>(REMEMBERED_NONCES);

  /** A key that the profile leaves out is not checked. */
  constructor({ joyinside = {} }: Profile, clock: Clock) {
    this.#keys = joyinside;
    this.#clock = clock;
  }

  /** Throws if the request is refused. */
  grant(body: unknown): object {
    const request = parseWith(requestSchema, body, 'bad_params', 'getToken');
    const { accessKeyId, accessKeySecret } = this.#keys;
    const signature = accessKeySecret && sign(request, accessKeySecret);
    const refusal = (reason: string): VoxpinError => new VoxpinError('unauthorized', reason);
    if (!tokenMatches(accessKeyId, request.accessKeyId) || !tokenMatches(signature, request.accessSign)) {
      throw refusal('the access key or the signature is wrong');
    }
    if (Math.abs(Number(request.accessTimestamp) - Date.now()) > MAX_SKEW_MS) {
      throw refusal("accessTimestamp is more than 15 minutes from the server's time");
    }
    if (this.#nonces.has(request.accessNonce)) throw refusal('accessNonce was used before');
    this.#nonces.set(request.accessNonce, true);
    return {
      accessToken: this.#seal(Math.round(this.#clock.now() + TOKEN_S * 1000), request.botId ?? ''),
      expireIn: TOKEN_S,
      refreshToken: randomBytes(16).toString('hex'),
      refreshExpireIn: REFRESH_S,
    };
  }

  /** Why the token does not admit this bot, if it does not. One that was given to a vendor admits any. */
  refusal(token: string | undefined, botId: string): string | undefined {
    const expiry = Number.parseInt(token ?? '', 10);
    const isOurs = [botId, ''].some((id) => tokenMatches(this.#seal(expiry, id), token));
    if (!isOurs) return 'the token is missing, unknown or for another bot';
    return this.#clock.now() < expiry ? undefined : 'the token has expired';
  }

  #seal(expiry: number, botId: string): string {
    return `${expiry}.${createHmac('sha256', this.#sealKey).update(`${expiry} ${botId}`).digest('hex')}`;
  }
}
